import type { FaultFindings } from './fault-run.js';
import type { InvalidationFindings } from './invalidation-run.js';

const EXAMPLES = 5;

/** The lines to print, and whether the run kept every promise. */
export function reportOf(findings: FaultFindings | InvalidationFindings): { lines: string[]; passed: boolean } {
  const { reads, writes, heldWrites, failures, breaches, slowestMs, slowestCallMs, origin } = findings;
  const breaking = (name: string): number => breaches.filter(({ guarantee }) => guarantee === name).length;
  const rows = {
    ...('faults' in findings
      ? { 'faults survived': `${findings.survived} of ${findings.faults}` }
      : following(findings)),
    reads,
    writes: `${writes} (${heldWrites} held for retry)`,
    'failed requests': failures.length,
    'reads that break G3': breaking('G3'),
    'reads that break G4': breaking('G4'),
    'slowest call': `${Math.round(slowestCallMs)} ms`,
    'slowest request': `${Math.round(slowestMs)} ms`,
    'origin queries': `${origin.total} (${origin.byWorkers} by workers)`,
    'peak origin load': `${origin.peakPerSecond} queries/s`,
  };
  return {
    lines: [
      ...Object.entries(rows).map(([name, value]) => `${name.padEnd(22)}${value}`),
      ...failures.slice(0, EXAMPLES),
      ...breaches.slice(0, EXAMPLES).map((breach) => JSON.stringify(breach)),
    ],
    passed: failures.length + breaches.length === 0 && !('faults' in findings && findings.survived < findings.faults),
  };
}

function following({ followMs, lagging }: InvalidationFindings): Record<string, string> {
  const at = (share: number): string => `${followMs[Math.ceil(share * followMs.length) - 1]?.toFixed(1)} ms`;
  return {
    'other pods follow': `p50 ${at(0.5)}, p99 ${at(0.99)}, max ${at(1)}`,
    'old on first read': `${lagging} of ${followMs.length}`,
  };
}
