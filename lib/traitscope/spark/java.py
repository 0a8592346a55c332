"""Finds the Java that Spark runs on."""

import os
import shutil

from traitscope.errors import TraitscopeError

INSTALL_JAVA = (
    "Spark needs Java 17 or newer. Install it with one of:\n"
    "  sudo apt-get install openjdk-17-jre-headless\n"
    "  brew install openjdk@17\n"
    "  conda install -c conda-forge openjdk=17"
)


def require_java() -> None:
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise TraitscopeError(INSTALL_JAVA)
