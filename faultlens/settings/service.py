"""`[service]`: how `faultlens serve` listens, and what opens a case."""

from faultlens.settings.section import Section


class Service(Section):
    pass
