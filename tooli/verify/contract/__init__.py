"""`eval agent-test`: whether a tool answers good and bad calls as its documents say."""
