from .replay import Inspection


def inspect_finished(program, setup, data, options):
    raise NotImplementedError
