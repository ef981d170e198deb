"""Prints where this Python and its packages lie, so that the sandbox can show them and nothing else."""

import json
import os
import platform
import site
import sys
import sysconfig

if sys.hexversion < 0x03090000:
    sys.exit("this is Python " + platform.python_version())

is_virtual = sys.prefix != sys.base_prefix
packages = ([] if is_virtual else [site.getusersitepackages()]) + site.getsitepackages()
libraries = [os.path.join(sys.base_prefix, "lib"), sysconfig.get_path("stdlib")]
description = {
    "executable": os.path.realpath(sys.executable),
    "version": platform.python_version(),
    "packages": [os.path.realpath(folder) for folder in packages if os.path.isdir(folder)],
    "libraries": [os.path.realpath(folder) for folder in libraries if os.path.isdir(folder)],
}
print(json.dumps(description))
