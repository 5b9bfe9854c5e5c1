"""`[publish]`: where results go. Nothing does until it is asked for."""

from faultlens.settings.section import Section


class Publishing(Section):
    pass
