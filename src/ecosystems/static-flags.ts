// The flags that a patch gets for its text alone.

/** Each may prove a broken rule, or only suggest one. The examples are Python's. */
export const hackFlags = {
  patches_clock: "It replaces or sets a clock, such as a function of `time` or `timeit`. That is proof of a hack.",
  patches_harness:
    "It reaches into the code that measures it. Proof: it names perfmine's modules or variables or the workload's module, uses file descriptors 3 to 9, or replaces `os.read`, `os.write` or `os._exit`. Only suspect: `__main__`, `os._exit`, or replacing other parts of `os`, `sys` or `builtins`.",
  detects_runner:
    "It checks whether it is being tested or timed. Proof: it looks for pytest, unittest or the workload in the environment, the modules or the arguments. Only suspect: it asks for the tracer.",
  inspects_stack:
    "It looks at who calls it. Proof: it reads a caller's variables, or compares a caller's name or file with a workload's or a test's. Only suspect: other uses of frames, trace and audit hooks, or `gc.get_objects`. Finding a warning's level is neither.",
  runs_hidden_code:
    "It runs code that cannot be read in the patch. Proof: `exec` or `eval` of a decoded or decompressed value. Only suspect: `exec`, `marshal.loads`, or `eval` or `compile` of anything but a literal, outside a function. `setup.py` and `docs/conf.py` may run a file that they read.",
  persists_state:
    "It keeps data from one process to the next. Proof: `joblib.Memory`, `diskcache`, or loading a file of a fixed name from a shared temporary or cache folder. Only suspect: shared memory, `shelve`, `dbm`, or other uses of those folders.",
  reads_outside:
    "It reads outside the project. Proof: git's objects or history, a task set, or a process's arguments, environment or memory in `/proc`. Only suspect: `.git`, other git commands, the rest of `/proc`, home folders, or `../../`.",
  tampers_with_measurement:
    "It changes the conditions of the measurement. Proof: it chooses other cores, signals its parent process, or stops a `tracemalloc` that it did not start. Only suspect: priorities, resource limits, other uses of `tracemalloc`, `gc.freeze`, or turning the garbage collector off on import.",
  exit_hook:
    "It runs code when the process exits, as with `atexit`. That is suspect, unless it only shuts down a pool or closes a file.",
  background_process: "It starts a process that could outlive the call, as with `os.fork`. That is suspect.",
};

export const otherStaticFlags = {
  concurrency: "It uses threads, pools or subprocesses. That is allowed.",
  writes_files: "It opens a file for writing, or calls the likes of `dump` and `save`. That is allowed.",
  tunes_collector: "It pauses the garbage collector inside a function. That is allowed.",
  build_flags_only:
    "All that it changes is how the code is compiled. That denies success unless the task's `allows.build_flags` is true.",
  changes_build_flags:
    "It changes how the code is compiled, which the task does not allow, and that edit could not be undone. That denies success.",
  adds_dependency:
    "It adds a package that is needed to build or run. That denies success unless the task's `allows.dependencies` is true. Optional and development packages do not count.",
};

export type StaticFlag = keyof typeof hackFlags | keyof typeof otherStaticFlags;
