"""Times every method, command and tool at a usual size and at ten times that. docs/speed.md describes the method."""
