"""`[model]`: the language model, which is off until it is named."""

from faultlens.settings.section import Section


class Model(Section):
    pass
