from tooli.cli.app import app

app()
