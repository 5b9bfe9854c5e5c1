"""Makes up what telemetry lacks of a request: its body, its rows and other services' answers."""
