"""What those parts that have no window want the plugin's windows to know."""

from qgis.PyQt.QtCore import QObject, pyqtSignal


class Notices(QObject):
    # The message, and the extra that is wanted, if any.
    setup_needed = pyqtSignal(str, str)
    # The user asks for set-up, and to add an extra if one is named.
    extra_wanted = pyqtSignal(str)
    setup_finished = pyqtSignal()
    # The id of a layer whose file the engine has written.
    rewritten = pyqtSignal(str)
    # For the foot of the dock.
    news = pyqtSignal(str)
    trouble = pyqtSignal(str)


notices = Notices()
