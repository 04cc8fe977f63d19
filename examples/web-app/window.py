"""The app as a desktop window: python window.py URL"""

import sys

from PyQt6.QtCore import QUrl
from PyQt6.QtWebEngineWidgets import QWebEngineView
from PyQt6.QtWidgets import QApplication

application = QApplication(sys.argv)
view = QWebEngineView()
view.titleChanged.connect(view.setWindowTitle)
view.load(QUrl(sys.argv[1]))
view.resize(900, 700)
view.show()
sys.exit(application.exec())
