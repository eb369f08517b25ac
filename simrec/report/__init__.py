def write_report(r, f):
    pass


def terminal_summary(r):
    return ""
