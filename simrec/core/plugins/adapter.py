"""The base of the classes that wrap a plug-in in one of simrec's interfaces."""

from typing import Any

import cloudpickle

from simrec.core.plugins.settings import PluginSettings


class Adapter:
    """An adapter holds a plug-in's instance, which is copied when arms diverge and is sent between processes."""

    def __init__(self, settings: PluginSettings) -> None:
        self.settings = settings
        self.plugin = settings.instance()

    def __getstate__(self) -> dict[str, Any]:
        with self.settings.guarded("being pickled"):
            return vars(self) | {"plugin": cloudpickle.dumps(self.plugin)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with self.settings.guarded("being unpickled"):
            self.plugin = cloudpickle.loads(state["plugin"])
