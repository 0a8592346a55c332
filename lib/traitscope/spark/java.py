"""Finds the Java that Spark runs on."""

import os
import shutil
import sys

from traitscope.errors import TraitscopeError

INSTALL_JAVA = (
    "Spark needs Java 17 or newer. Install it with one of:\n"
    "  sudo apt-get install openjdk-17-jre-headless\n"
    "  brew install openjdk@17\n"
    "  conda install -c conda-forge openjdk=17"
)


def require_java() -> None:
    """Use `JAVA_HOME`, else the Java of this Python environment, else the one on the path."""
    if os.environ.get("JAVA_HOME"):
        return
    if shutil.which("java", path=os.path.join(sys.prefix, "bin")):
        os.environ["JAVA_HOME"] = sys.prefix
    elif not shutil.which("java"):
        raise TraitscopeError(INSTALL_JAVA)
