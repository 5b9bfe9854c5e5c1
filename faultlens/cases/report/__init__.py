"""A case for people and for programs: JSON, Markdown and one self-contained HTML page."""
