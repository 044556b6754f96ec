"""The clictl Tool Spec: reading, validating and exporting. Nothing here runs what a spec names."""
