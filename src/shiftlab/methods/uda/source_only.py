from shiftlab.methods.supervised import Supervised


class SourceOnly(Supervised):
    """The model that adaptation starts from. Not even its batch norm sees a target image."""
