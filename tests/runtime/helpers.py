from tooli import Tooli
from tooli.testing import TooliTestClient


def app_of(*functions, **options):
    app = Tooli("demo", version="1.2.3")
    for function in functions:
        app.command(**options)(function)
    return app


def run(app, line, **keywords):
    return TooliTestClient(app).invoke(line, **keywords)


def result_of(app, line, **keywords):
    done = run(app, line, **keywords)
    assert done.exit_code == 0, done.output
    return done.json["result"]


def error_of(app, line, exit_code=2, **keywords):
    done = run(app, line, **keywords)
    assert done.exit_code == exit_code, done.output
    assert done.json["ok"] is False
    return done.json["error"]
