"""The metrics. To add one, add its row here and write the code that measures it."""

from typing import Literal, NamedTuple

Unit = Literal["ns", "bytes", "count", "fraction", "per_second"]

LATENCY = "latency"
TIME_TO_FIRST_TOKEN = "time_to_first_token"
# These are sampled many times, so a statistical test judges them and not only a threshold.
SAMPLED = [LATENCY, TIME_TO_FIRST_TOKEN]


class MetricKind(NamedTuple):
    name: str
    unit: Unit
    label: str
    meaning: str
    threshold_percent: str  # By default, a smaller change doesn't count.
    is_exact: bool = True  # Whether one module gives the same value on every run and machine.
    higher_is_better: bool = False
    is_speed: bool = False  # Whether it is the main answer to "how fast is it?" where it exists.
    is_column: bool = False  # Whether the table of `bench run` shows it.
    is_objective: bool = False  # Whether `bench tune` can optimise it.
    is_estimate: bool = False  # Whether it must be shown with its error.

    def cost(self, value: float) -> float:
        """The value, with the sign that makes less always better."""
        return -value if self.higher_is_better else value


# In the order in which reports list them.
_ROWS = [
    MetricKind(LATENCY, "ns", "Latency",
               "The wall time of one inference, on hardware. When generating, that is one step of"
               " decoding.",
               "3", is_exact=False, is_speed=True, is_column=True, is_objective=True),
    MetricKind(TIME_TO_FIRST_TOKEN, "ns", "First token",
               "The wall time of a prompt's prefill, which gives the first new token.",
               "3", is_exact=False, is_column=True),
    MetricKind("tokens_per_second", "per_second", "Tokens",
               "The tokens after the first, over the time that decoding them takes.",
               "3", is_exact=False, higher_is_better=True, is_column=True),
    MetricKind("throughput", "per_second", "Throughput",
               "For a dynamic module, the size of its input over its latency.",
               "3", is_exact=False, higher_is_better=True, is_column=True),
    MetricKind("kernel_instructions", "count", "Instructions",
               "The instructions that the kernels run in one inference, on the emulator. For CUDA,"
               " the PTX instructions of all threads. It isn't a time.",
               "0.5", is_speed=True, is_column=True, is_objective=True),
    MetricKind("init_instructions", "count", "Initializer instructions",
               "The instructions that kernels run while the module loads, on the emulator.", "0.5"),
    MetricKind("gpu_memory_traffic", "bytes", "GPU traffic",
               "The bytes of global memory that CUDA's threads load and store in one inference, on"
               " the emulator. It takes no account of caches.",
               "0.5", is_column=True, is_objective=True),
    MetricKind("gpu_registers", "count", "Registers",
               "The most registers that a thread of any CUDA kernel has, from `ptxas`.", "0"),
    MetricKind("gpu_spills", "bytes", "Spills",
               "The bytes that the code of all CUDA kernels stores for lack of registers, from"
               " `ptxas`.", "0"),
    MetricKind("gpu_shared_memory", "bytes", "Shared memory",
               "The most shared memory that a block of any CUDA kernel has.", "0"),
    MetricKind("modelled_critical_path", "count", "Critical path (model)",
               "A model of the longest chain of instructions with `threads`, on the emulator.",
               "0.5", is_column=True),
    MetricKind("estimated_cycles", "count", "Cycles (estimate)",
               "An estimate of the cycles of one inference, from LLVM's model of the CPU.",
               "0.5", is_column=True, is_objective=True, is_estimate=True),
    MetricKind("estimated_time", "ns", "Time (estimate)",
               "`estimated_cycles` at the device's `clock_mhz`.",
               "0.5", is_column=True, is_objective=True, is_estimate=True),
    MetricKind("flash", "bytes", "Flash",
               "A library's code, constants and initial data, as linked into a small program.",
               "1", is_column=True, is_objective=True),
    MetricKind("ram", "bytes", "RAM",
               "All the RAM that a library needs: its arena, its data and its stack.",
               "1", is_column=True, is_objective=True),
    MetricKind("tflite_micro_arena", "bytes", "TFLite Micro arena",
               "The arena that TensorFlow Lite Micro needs for the same model, beside `ram`.",
               "1", is_column=True),
    MetricKind("arena_size", "bytes", "Arena",
               "A library's arena, which holds the inputs and the outputs too.", "1"),
    MetricKind("stack_size", "bytes", "Stack", "The measured depth of a library's stack.", "10"),
    MetricKind("accuracy", "fraction", "Accuracy",
               "The share of the model's `dataset` whose top-1 class is right.",
               "0", higher_is_better=True, is_column=True, is_objective=True),
    MetricKind("reference_accuracy", "fraction", "Reference accuracy",
               "The same share for the model's own framework.",
               "0", higher_is_better=True, is_column=True),
    MetricKind("agreement", "fraction", "Agreement",
               "The share of the `dataset` for which both give the same class.",
               "0", higher_is_better=True, is_column=True),
    MetricKind("peak_memory", "bytes", "Peak memory",
               "The peak of IREE's buffer allocator while the module loads and runs once. It isn't"
               " the RAM that a device needs. On a GPU, only the GPU's memory counts.",
               "1", is_column=True, is_objective=True),
    MetricKind("peak_host_memory", "bytes", "Peak host memory",
               "On a GPU, the same allocator's peak in the host's memory.", "1"),
    MetricKind("peak_rss", "bytes", "Peak RSS",
               "The most resident memory of a whole process that loads the module and runs it"
               " once, on hardware.", "10", is_exact=False, is_column=True),
    MetricKind("parameter_size", "bytes", "Parameters",
               "The size of the archives that hold the weights outside the module.",
               "1", is_column=True),
    MetricKind("module_size", "bytes", "Module", "The size of the `.vmfb` file.",
               "1", is_column=True, is_objective=True),
    MetricKind("code_size", "bytes", "Code", "The size of the module's kernels.", "1"),
    MetricKind("constant_size", "bytes", "Constants",
               "The size of the module's constants, as the compiler counts them.", "1"),
    MetricKind("dispatch_count", "count", "Dispatches",
               "The module's dispatches as the compiler counts them, initializers included.",
               "0", is_column=True),
    MetricKind("multiply_accumulates", "count", "Multiply-accumulates",
               "Those of the convolutions and matrix products in a library's model.", "0"),
    MetricKind("compile_time", "ns", "Compile time",
               "The CPU time of the compile that made the module.", "100", is_exact=False),
]  # fmt: skip

METRICS = {row.name: row for row in _ROWS}
SPEEDS = [row.name for row in _ROWS if row.is_speed]
# Those whose change can be called real. Any other is a time that has one sample.
JUDGED = [row.name for row in _ROWS if row.is_exact or row.unit != "ns" or row.name in SAMPLED]
# These are the latency in another unit, so they share its samples, its threshold and its verdict.
RATES = [row.name for row in _ROWS if row.unit == "per_second"]


def judged_as(name: str) -> str:
    return LATENCY if name in RATES else name


def kind_of(name: str, unit: Unit) -> MetricKind:
    """A result file from a later release may hold a metric that has no row here."""
    return METRICS.get(name) or MetricKind(name, unit, name, "", "0", is_exact=unit != "ns")
