// What a memory pass reports from inside the process. src/bench/memory.ts combines it with the view from outside.
const v8 = require("node:v8");

/** Starts watching, and gives the function that reports. @param {{ trace_seconds: number }} order */
function watchHeap({ trace_seconds }) {
  if (!trace_seconds) {
    const highWater = () => process.resourceUsage().maxRSS * 1024;
    const start = highWater();
    // V8 keeps pages that set-up has used, so resident size alone may miss what the call allocates.
    return () => ({ holes_filled: false, high_water_growth: highWater() - start, child_high_water: 0 });
  }
  const profiler = new v8.GCProfiler();
  const level = () => {
    const { used_heap_size, external_memory } = v8.getHeapStatistics();
    return used_heap_size + external_memory;
  };
  const start = level();
  let peak = start;
  profiler.start();
  return () => {
    // The heap is fullest just before a collection, or at the end.
    peak = Math.max(peak, level());
    for (const { beforeGC } of profiler.stop()?.statistics ?? []) {
      peak = Math.max(peak, beforeGC.heapStatistics.usedHeapSize + beforeGC.heapStatistics.externalMemory);
    }
    return { peak: peak - start, average: 0 };
  };
}

module.exports = { watchHeap };
