"""Pictures of a survey, drawn without QGIS."""
