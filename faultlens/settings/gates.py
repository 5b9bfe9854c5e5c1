"""`[policy]` and `[gates]`: what a patch must hold to."""

from faultlens.settings.section import Section


class Policy(Section):
    pass


class Gates(Section):
    pass
