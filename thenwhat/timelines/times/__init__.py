"""Find the times that a text states, and resolve them. Nothing here knows of events."""
