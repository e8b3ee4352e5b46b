"""Write the API reference from the docstrings, as HTML pages in docs/api or in the folder that is named."""

import sys
import warnings
from pathlib import Path

import pdoc

MODULES = Path(__file__).with_name("api_modules.txt").read_text("utf-8").split()

if __name__ == "__main__":
    out = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("api")
    warnings.filterwarnings("error", module="pdoc")
    # pdoc looks for the types of a dataclass's inherited fields in the wrong module. It still prints them.
    warnings.filterwarnings("ignore", r"Error parsing type annotation .*Settings\.__init__")
    # It cannot resolve a class's type parameters either.
    warnings.filterwarnings("ignore", r"Error parsing type annotation .* Import of Any\w*Settings failed")
    pdoc.render.configure(docformat="google", show_source=False)
    pdoc.pdoc(*MODULES, output_directory=out)
    print(out / "index.html")
