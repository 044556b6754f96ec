import pytest

from tests.aitool.helpers import definition
from tooli.aitool import Tool, ValidationError


def test_a_tool_from_data_gives_it_back_and_notices_later_damage():
    data = definition()
    tool = Tool.from_dict(data)

    assert (tool.to_dict(), tool.validate_spec()) == (data, True)
    del tool.spec["execution"]
    with pytest.raises(ValidationError, match="execution"):
        tool.validate_spec()


def test_the_description_says_when_to_use_it_and_when_not():
    guidance = {"when_not_to_use": [{"scenario": "Prices are asked for"}]}
    tool = Tool.from_dict(definition(manifest={"description": "Finds things."}, usage_guidance=guidance))

    assert tool.get_description() == (
        "demo: Finds things.\n\nUse when:\n- It is called for\n\nDo not use when:\n- Prices are asked for"
    )
