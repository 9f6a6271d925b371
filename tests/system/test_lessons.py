"""The lessons hold true commands and output, and the Chinese pages hold the same ones."""

import importlib.util
import json
import re
import shutil

import pytest
from lessons import LESSONS, blocks, excerpts, follow, prose, steps
from programs import SOURCE, gpuvet, run

pytestmark = pytest.mark.once

EXAMPLES = SOURCE / "examples"
PAGES = sorted(LESSONS.glob("*.md"))
TRANSLATED = {page: LESSONS / "zh-CN" / page.name for page in PAGES} | {
    SOURCE / "README.md": SOURCE / "README.zh-CN.md"
}
NUMBERED = sorted(LESSONS.glob("[0-9]*.md"))
IN_BOTH_LANGUAGES = [*NUMBERED, *(TRANSLATED[page] for page in NUMBERED)]


def name_of(page):
    return "-".join(page.relative_to(SOURCE).parts)


def needs_no_gpu(step):
    return step.command.startswith(("gpuvet explain", "cat ")) or "--simulate" in step.command


@pytest.mark.parametrize("page", TRANSLATED, ids=name_of)
def test_the_chinese_page_has_the_same_commands_output_and_figures(page):
    chinese = TRANSLATED[page]

    def without_comments(texts):
        return [re.sub(r" +# .*", "", text) for text in texts]

    assert without_comments(blocks(chinese)) == without_comments(blocks(page))
    for pattern in (r"`[^`]+`", r"\d+\.\d+"):
        assert set(re.findall(pattern, prose(chinese))) == set(re.findall(pattern, prose(page)))


@pytest.mark.parametrize("page", [*TRANSLATED, *TRANSLATED.values()], ids=name_of)
def test_every_link_leads_to_a_file(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", prose(page))
    assert links
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_each_example_is_built_in_a_lesson_with_the_line_at_its_top():
    commands = {step.command for page in PAGES for step in steps(page)}
    lines = {re.search(r"// (nvcc .*)", path.read_text())[1] for path in EXAMPLES.glob("*.cu")}
    assert lines
    assert lines - commands == set()


def without_indentation(code):
    return "\n" + "".join(line.strip() + "\n" for line in code.splitlines())


@pytest.mark.parametrize("page", IN_BOTH_LANGUAGES, ids=name_of)
def test_the_code_in_a_lesson_is_whole_lines_of_its_example_in_their_order(page):
    shown = excerpts(page)
    assert any(10 <= code.count("\n") <= 20 for _, code in shown)
    for example, code in shown:
        rest = without_indentation(example.read_text())
        for piece in without_indentation(code).split("\n// ..."):
            piece = piece.removesuffix("\n") + "\n"
            assert piece in rest, example.name
            rest = rest[rest.index(piece) + len(piece) - 1 :]


@pytest.mark.parametrize("page", IN_BOTH_LANGUAGES, ids=name_of)
def test_each_call_in_a_lessons_table_is_in_the_code_that_it_shows(page):
    recap = re.split(r"^## (?:Recap|小结)$", prose(page), flags=re.MULTILINE)[1]
    first_column = "".join(re.findall(r"^\| (`[^|]+)", recap, re.MULTILINE))
    calls = re.findall(r"`([^`]+)`", first_column)
    code = "".join(blocks(page, "cuda"))
    assert calls
    assert [call for call in calls if not re.search(rf"\b{re.escape(call)}\W", code)] == []


@pytest.mark.parametrize("page", NUMBERED, ids=name_of)
def test_each_lesson_has_a_command_for_a_reader_with_no_gpu(page):
    assert any("--simulate" in step.command for step in steps(page))


def test_the_chart_and_the_table_of_links_hold_the_rates_that_gpuvet_expects():
    page = LESSONS / "3-nvlink-and-pcie.md"
    bars = re.findall(r"^(\w+) (NVLink|PCIe).* (#+) (\S+)$", page.read_text(), re.MULTILINE)
    assert {gpu for gpu, *_ in bars} == {"A100", "A800", "H100", "H800"}
    for gpu, link, bar, rate in bars:
        path = "peer" if link == "NVLink" else "host-to-gpu"
        expected = gpuvet("explain", "--gpu", gpu).stdout
        healthy, nominal = re.search(rf"{path} +{link} +(\S+) +(\S+)", expected).groups()
        assert (rate, len(bar)) == (healthy, round(float(healthy) / 8))
        assert f"| {nominal} | {healthy} |" in prose(page)


def test_output_that_needs_no_gpu_is_what_gpuvet_prints():
    wanted = [step for page in PAGES for step in steps(page) if needs_no_gpu(step)]
    assert wanted
    results = follow([step.command for step in wanted], EXAMPLES)
    for step, (status, output) in zip(wanted, results, strict=True):
        assert status == 0, output
        assert [line for line in step.shown if line not in output] == [], output


def messages_of_mistakes():
    rows = re.findall(r"^\| [^|]+ \| `(.+?)` \| ", prose(LESSONS / "mistakes.md"), re.MULTILINE)
    assert len(rows) == prose(LESSONS / "mistakes.md").count(". |\n")
    return sorted(set(rows))


def fixes_for(*arguments, **options):
    finished = gpuvet("explain", *arguments, "--json", **options)
    assert finished.returncode in (0, 1), finished.stderr
    return [finding["fix"] for finding in json.loads(finished.stdout)["findings"]]


@pytest.mark.parametrize("message", messages_of_mistakes())
def test_explain_knows_the_message_of_each_mistake(message):
    asked = fixes_for("--error", message)
    assert len(asked) == 1
    assert fixes_for("-", input=message) == asked


@pytest.mark.parametrize(
    ("english", "chinese"),
    re.findall(r"^\| `(.+?)` \| `(.+?)` \|$", prose(LESSONS / "mistakes.md"), re.MULTILINE),
    ids=lambda message: message if message.isascii() else "zh",
)
def test_explain_gives_a_chinese_message_the_fix_of_the_english_one(english, chinese):
    asked = fixes_for("--error", english)
    assert fixes_for("--error", chinese) == fixes_for("-", input=chinese) == asked


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("bash: 行 1: nvcc: 未找到命令", "toolkit"),
        ("nvcc：未找到命令", "toolkit"),
        ("找不到命令 “mpirun”，但可以通过以下软件包安装它：", "openmpi-bin"),
        ("bash: cuda-memcheck: 未找到命令", "compute-sanitizer"),
        ("bash: 第 2 行： 9451 段错误               ./cuda_add", "cudaMemcpy"),
        ("k.cpp:1:1: 错误：‘__global__’不是一个类型名", ".cu"),
        ("hello.c:8:10: 致命错误：nvshmem.h：没有那个文件或目录", "-I$NVSHMEM_HOME"),
        ("/usr/bin/ld: 找不到 -lnvshmem: 没有那个文件或目录", "-lnvshmem_device"),
        ("u.c:(.text+0xa)：对‘nvshmem_init’未定义的引用", "-lnvshmem_device"),
        ("OSError: libcuda.so.1: 无法打开共享对象文件: 没有那个文件或目录", "--simulate"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_native'", "-arch=sm_80"),
    ],
    ids=lambda text: text if text.isascii() else "zh",
)
def test_explain_finds_a_mistake_among_other_lines(line, cure):
    (fix,) = fixes_for("-", input=f"$ make\n{line}\n$ ls\n")
    assert cure in fix


@pytest.mark.parametrize(
    "line",
    [
        "bash: mynvcc: 未找到命令",
        "/usr/bin/ld: 找不到 -lnvshmem_extras: 没有那个文件或目录",
        "cat: notes.txt: 没有那个文件或目录",
        "bash: 第 2 行： 9451 段错误               ./editor",
    ],
    ids=["command", "library", "file", "crash"],
)
def test_a_chinese_message_about_something_else_is_not_a_cuda_mistake(line):
    assert "Fix:" not in gpuvet("explain", "-", input=f"$ make\n{line}\n$ ls\n").stdout


@pytest.mark.parametrize("command", ["check", "bandwidth", "hello", "topo", "watch"])
def test_with_no_driver_a_command_names_an_option_with_which_it_works(command):
    stopped = gpuvet(command, "--simulate", "hgx-h100", "--fault", "no-driver", "--json")
    (finding,) = json.loads(stopped.stdout)["findings"]
    option = re.search(r"`(--simulate \S+)`", finding["fix"])[1]
    assert command in finding["fix"]
    assert gpuvet(command, *option.split()).returncode == 0


def test_the_help_shows_a_command_that_needs_no_gpu():
    command = re.search(r"With no GPU.* `gpuvet (.+?)`", gpuvet("--help").stdout)[1]
    assert gpuvet(*command.split()).returncode == 0


def test_a_lone_pe_is_a_mistake_only_when_several_say_so():
    hello = "Hello from PE 0 of 1, on GPU 0\n"
    assert fixes_for("-", input=2 * hello) == ["set NVSHMEM_BOOTSTRAP=MPI."]
    assert gpuvet("explain", "-", input=f"$ ./hello_nvshmem\n{hello}").returncode == 3


@pytest.mark.parametrize(
    ("options", "cure"),
    [("-DNO_GLOBAL", "__global__"), ("-DRETURNS_VALUE", "pointer"), ("-x c++", ".cu")],
)
def test_explain_reads_the_real_compiler(options, cure, tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not on the path")
    source = SOURCE / "tests/examples/mistakes.cu"
    compiled = run("nvcc", *options.split(), "-c", source, cwd=tmp_path)
    assert cure in fixes_for("-", input=compiled.stderr)[0]


def as_pattern(line):
    """Rates, times, addresses, the GPU and the folder of a file differ from machine to machine."""
    line = re.sub(r"^\S*/(?=[^/]*:)", "", line)
    unsteady = r"(\d+\.\d+|0x\w+|NVIDIA .*|(?<=devices: )\d+|(?<=on GPU |to GPU )\d+)"
    parts = re.split(unsteady, " ".join(line.split()))
    return "".join(".+" if at % 2 else re.escape(part) for at, part in enumerate(parts))


@pytest.mark.gpu
@pytest.mark.parametrize("page", NUMBERED, ids=name_of)
def test_the_lesson_can_be_followed_from_start_to_end(page, tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not on the path")
    if "nvshmem" in page.name and not (
        shutil.which("mpirun")
        and importlib.util.find_spec("nvidia")
        and importlib.util.find_spec("nvidia.nvshmem")
    ):
        pytest.skip("Open MPI and NVSHMEM are not installed as the lesson says")
    if "$ compute-sanitizer" in page.read_text() and not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on the path")
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    lesson = steps(page)
    results = follow([step.command for step in lesson], folder)
    for step, (_, output) in zip(lesson, results, strict=True):
        print(f"$ {step.command}\n{output}", end="")

    for step, (status, output) in zip(lesson, results, strict=True):
        failure = r"error:|cannot find|Errors: [1-9]|returned an error|\.cu:\d+: cuda"
        fails = any(re.search(failure, line) for line in step.shown)
        assert (status != 0) == fails, step.command
        if not step.command.startswith("gpuvet"):  # its report describes the machine
            text = "\n".join(" ".join(line.split()) for line in output.splitlines())
            assert [line for line in step.shown if not re.search(as_pattern(line), text)] == []
