"""One class serves every tool: what differs between them is in their descriptions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
)

from ..plugin import layers, main_thread
from ..plugin.engine_link import installation
from ..plugin.engine_link.client import Reply, for_algorithms
from ..plugin.engine_link.errors import SetupNeededError, for_processing
from ..plugin.notices import notices
from ..plugin.resources import tr
from .arguments import Given, engine_arguments
from .descriptions import Tool
from .listed_algorithm import ListedAlgorithm
from .parameters import definitions, title
from .results import load_on_completion, output_definitions, output_values

Values = dict[str, Any]


class ToolAlgorithm(ListedAlgorithm):
    def __init__(self, tool: Tool) -> None:
        super().__init__()
        self._tool = tool
        self.key, self.label, self.heading = tool.name, tool.label, tool.group
        self._arguments: Values = {}
        self._outputs: Values = {}
        self._to_load: Values = {}

    def createInstance(self) -> ToolAlgorithm:
        return ToolAlgorithm(self._tool)

    def tags(self) -> list[str]:
        return [self._tool.name, "heritage", "conservation", "damage", "crack", "facade"]

    def shortDescription(self) -> str:
        return tr(self._tool.purpose)

    def shortHelpString(self) -> str:
        paragraphs = [escape(tr(one.replace("\n", " "))) for one in self._tool.help.split("\n\n")]
        if self._tool.extra:
            needs = installation.describe_extra(self._tool.extra)
            paragraphs.append(tr("It needs {}, which set-up adds.").format(needs))
        paragraphs += [
            f"<b>{escape(title(field))}.</b> {escape(tr(field.help))}"
            for field in self._tool.parameters
            if field.help
        ]
        return "\n".join(paragraphs)

    def initAlgorithm(self, configuration: Values | None = None) -> None:
        for field in self._tool.parameters:
            for definition in definitions(field):
                self.addParameter(definition)
        for output in output_definitions(self._tool):
            self.addOutput(output)

    def prepareAlgorithm(
        self, parameters: Values, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._arguments = engine_arguments(self._tool, Given(self, parameters, context, feedback))
        # QGIS forgets these when the algorithm goes on in another thread.
        self._to_load = context.layersToLoadOnCompletion()
        return True

    def processAlgorithm(
        self, parameters: Values, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Values:
        with for_processing():
            reply = self._call(context.project() or QgsProject.instance(), feedback)
        feedback.pushInfo(reply.summary)
        for cause in reply.result.get("failed", {}).values():
            feedback.reportError(cause, fatalError=False)
        self._outputs = output_values(self._tool, self._arguments, reply.result)
        return self._outputs

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Values:
        if self._outputs:
            load_on_completion(self._tool, self._outputs, self._to_load, context)
        return self._outputs

    def _call(self, project: QgsProject, feedback: QgsProcessingFeedback) -> Reply:
        try:
            installation.engine_interpreter()
            with self._files_handed_over(project, feedback):
                return for_algorithms.call(self._tool.name, self._arguments, feedback)
        except SetupNeededError as error:
            notices.setup_needed.emit(str(error), error.extra)
            raise

    @contextmanager
    def _files_handed_over(
        self, project: QgsProject, feedback: QgsProcessingFeedback
    ) -> Iterator[None]:
        """Unsaved edits reach the engine, and none can be made to a file while it is rewritten."""
        with ExitStack() as held:
            for field in self._tool.parameters:
                value = self._arguments[field.name]
                if not value or not (field.written or field.kind in ("survey", "source")):
                    continue
                for place in map(Path, value if field.many else [value]):
                    save = partial(layers.save_edits, project, place, stop_editing=field.written)
                    for name in main_thread.call(save):
                        feedback.pushInfo(tr("Saved your edits to {}.").format(name))
                    if field.written or field.kind == "survey":
                        hold = partial(layers.hold, project, place, bar=field.written)
                        held.callback(main_thread.post, main_thread.call(hold))
            yield
