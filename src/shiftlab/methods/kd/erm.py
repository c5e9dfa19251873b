from shiftlab.methods.supervised import Supervised


class ERM(Supervised):
    """The student without a teacher. Teachers are trained this way too."""
