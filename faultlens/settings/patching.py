"""`[patch]`: how far patches are searched for."""

from faultlens.settings.section import Section


class Patching(Section):
    pass
