"""Turns a ToolSpec into documents. Nothing here touches the disk."""
