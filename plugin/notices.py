"""What the algorithms, which have no window, want the plugin's windows to know."""

from qgis.PyQt.QtCore import QObject, pyqtSignal


class Notices(QObject):
    # The message, and the extra that is wanted, if any.
    setup_needed = pyqtSignal(str, str)
    setup_finished = pyqtSignal()


notices = Notices()
