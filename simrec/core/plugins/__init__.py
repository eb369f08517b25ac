"""Plug-ins are users' own code. This package finds them by name, and reports their faults as theirs."""

from simrec.core.plugins.adapter import Adapter
from simrec.core.plugins.errors import PluginError, during
from simrec.core.plugins.loading import PluginCode, loaded
from simrec.core.plugins.settings import DOTTED_PATH, PluginSettings

__all__ = ["DOTTED_PATH", "Adapter", "PluginCode", "PluginError", "PluginSettings", "during", "loaded"]
