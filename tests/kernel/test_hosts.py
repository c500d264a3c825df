"""Where a notebook was written is not graded: each habit here runs without an error."""

import json
import os
import re
import zipfile

import pytest
from helpers import cells_of, grade_all, lost, notebook_bytes

pytestmark = pytest.mark.skipif(os.name != "posix", reason="some cells use a shell and fork")

WHOLE = "assert len(set(text)) == 65"
# Its message shows what unseeded generators gave.
DRAWS = """
import numpy as np, os, random, secrets, torch
random.seed(); np.random.seed(); torch.seed()
generators = np.random.default_rng(), np.random.RandomState(), random.Random(), random, np.random
draws = [each.random() for each in generators], secrets.token_hex(), os.urandom(4), torch.rand(2)
assert np.random.default_rng().random() != np.random.default_rng().random()
raise ValueError(draws)
"""
HABITS = {
    "devices": [
        "import torch\nassert 'cuda' != ('cuda' if torch.cuda.is_available() else 'cpu')",
        *(
            f"""device = {device}
x = torch.arange(4., device=device).to(device).cuda().pin_memory().to(device=device)
x = x.to(device, torch.float32) + x.new_zeros(4, device=device) + torch.ones_like(x, device=device)
model = torch.nn.Linear(4, 2, device=device).to(device)
generator = torch.Generator(device).manual_seed(1)
assert isinstance(torch.default_generator, torch.Generator)
torch.multinomial(model(x).softmax(0), 1, generator=generator)
torch.save(x, 'x.pt'); torch.load('x.pt', map_location=device)
with torch.device(device): assert torch.zeros(1).to(torch.int64).is_cpu"""
            for device in ("'cuda'", "'mps'", "torch.device('cuda:0')")
        ),
        "torch.cuda.get_device_name(torch.cuda.current_device()); torch.mps.empty_cache()",
        "torch.cuda.get_device_properties(0).total_memory / 1e9; x.type(torch.cuda.LongTensor)",
        "@torch.compile(mode='default')\ndef f(x): return x + 1\nassert f(torch.ones(1)) == 2",
        "@torch.jit.script\ndef f(x): return torch.zeros(1) + x\nassert f(torch.ones(1)) == 1",
        """model = torch.compile(model)
for kind in torch.optim.SGD, torch.optim.AdamW:
    optimizer, before = kind(model.parameters(), lr=0.1), model.bias.clone()
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1)
    optimizer.zero_grad(); model(x).sum().backward(); optimizer.step(); schedule.step()
    assert (model.bias < before).all()""",
        "torch.set_default_device('cuda')\nassert torch.ones(1).is_cpu",
        "import einops\nassert einops.rearrange(torch.ones(2, 3), 'a b -> b a').shape == (3, 2)",
        "from einops.layers.torch import Rearrange\nRearrange('a b -> b a')(torch.ones(2, 3))",
    ],
    "services": [
        "import importlib.util, sys\nassert importlib.util.find_spec('google.colab')",
        "assert 'google.colab' in sys.modules",
        "from google.colab import drive, output, userdata\noutput.clear(); userdata.get('KEY')",
        "from google.colab.patches import cv2_imshow\nimport google.colab.data_table",
        "from google.colab import files\n[text] = files.upload().values()\n" + WHOLE,
        "import kagglehub, os\nfolder = kagglehub.dataset_download('a/b')",
        "text = open(os.path.join(folder, os.listdir(folder)[0])).read()\n" + WHOLE,
        "import grader\nmine = grader.grade('a.ipynb')\nassert mine.score >= 0.9 * mine.max_score",
        "print(f'{mine.score:.1f}', [check.id for check in mine.checks], round(mine.score))\nmine",
    ],
    "kaggle": [
        "import os\n[[name]] = [names for _, _, names in os.walk('/kaggle/input') if names]",
        "import glob\n[path] = glob.glob('../input/*/*.txt')\ntext = open(path).read()\n" + WHOLE,
        "from pathlib import Path\ntext = next(Path('/kaggle/input/x').rglob('*.txt')).read_text()",
        WHOLE,
    ],
    "own_names": [
        "import os\nassert not os.path.exists('train.txt') and os.path.exists('a/shakespeare.txt')",
        "text = open('assets/input.txt', 'r+').read()\n" + WHOLE,
        "try: open('val.txt')\nexcept FileNotFoundError: pass\nelse: 1 / 0",
        "assert not os.path.exists('shakespeare_model.bin')",
    ],
    "another_name": [
        "import os  # input.txt\nassert os.path.exists('data/plays.txt')",
        "text = open('data/plays.txt').read()\n" + WHOLE,
        "assert open('data/plays.txt').read() == text and not os.path.exists('val.txt')",
    ],
    "magics": [
        "%python\nkept = 1",
        "%md\nSome *words* here.",
        "%store kept\n%load_ext watermark\n%watermark -v",
        "%%memit\nkept += 1",
        "%%capture printed\nkept += 1",
        "printed.show()\nassert kept == 3",
        "runs = []\n%timeit runs.append(1)\n%timeit -n 9 -r9 runs.append(1)",
        "%%timeit\nruns.append(1)",
        "assert len(runs) == 3",
        "%pylab inline\nassert max(zeros(2).size, 1) == 2\nplt.plot([1])",
    ],
    "pools": [
        "import multiprocessing as mp\ndef double(n): return 2 * n",
        "with mp.get_context('spawn').Pool(2) as pool: assert pool.map(double, [1]) == [2]",
        "mp.set_start_method('forkserver')\nfrom concurrent.futures import ProcessPoolExecutor",
        "with ProcessPoolExecutor(2) as pool: assert [*pool.map(double, [1])] == [2]",
    ],
    "libraries": [
        "import matplotlib.pyplot as plt\nplt.colorbar(plt.imshow([[1]])).ax.set_ylabel('count')",
        "from sklearn.metrics import log_loss\nassert log_loss([0, 1], [0.5, 0.5]) > 0.69",
        "import ipywidgets\nseen = []\n@ipywidgets.interact(n=(0, 4))\ndef f(n=3): seen.append(n)",
        "with ipywidgets.Output(): display(ipywidgets.IntSlider())\nassert set(seen) == {3}",
    ],
}
PLOTLY = {
    "express": "import plotly.express as px\nfigure = px.imshow(counts.log1p())\nfigure.show()",
    "objects": "import plotly.graph_objects as go\ngo.Figure().add_heatmap(z=counts.tolist())",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    (folder / "in").mkdir()
    with zipfile.ZipFile(folder / "in/two.zip", "w") as archive:
        main = ["open('input.txt')\n%run helpers.ipynb\nkept += 1", "assert double(kept) == 4"]
        main += [
            "del double\n%run helpers\ndouble",
            "import import_ipynb\nfrom helpers import kept",
        ]
        archive.writestr("main.ipynb", notebook_bytes(main))
        archive.writestr("helpers.ipynb", notebook_bytes(["kept = 1", "double = lambda n: 2 * n"]))
    pictures = {
        name: [re.sub(r"plt.imshow.*", picture, cell) for cell in cells_of()[:8]]
        for name, picture in PLOTLY.items()
    }
    *most, last = cells_of()[:8]
    strays = [*most, f"return 1\nif text: break\n{last}\ncontinue"]
    others = {"draws": [DRAWS], "again": [DRAWS, "pass"], "strays": strays}
    others["one_line"] = ["first = unbound; later = 1", "print(later)", "print(first)"]
    return grade_all(folder, HABITS | pictures | others)


@pytest.mark.parametrize("name", [*HABITS, *PLOTLY, "two"])
def test_the_habit_raises_nothing(results, name):
    assert not results[name]["problems"], json.dumps(results[name]["problems"], indent=1)


@pytest.mark.parametrize("name", PLOTLY)
def test_plotly_draws_a_heatmap(results, name):
    assert lost(results[name]) == {}


def test_a_statement_that_does_not_compile_fails_alone(results):
    assert lost(results["strays"]) == {}
    assert "SyntaxError: 'return' outside function" in results["strays"]["problems"][0]["message"]


def test_an_error_belongs_to_its_own_statement_of_a_line(results):
    [problem] = results["one_line"]["problems"]
    assert (problem["cell"], [each["cell"] for each in problem["followed_by"]]) == (1, [3])


def test_unseeded_draws_repeat(results):
    [first], [second] = results["draws"]["problems"], results["again"]["problems"]
    assert first["message"].startswith("ValueError: ([0.")
    assert first["message"] == second["message"]
