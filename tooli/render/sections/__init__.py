"""One builder for each section of the outline. A section with nothing to say is empty."""
