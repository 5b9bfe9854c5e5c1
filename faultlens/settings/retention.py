"""`[retention]`: how long things are kept."""

from faultlens.settings.section import Section


class Retention(Section):
    pass
