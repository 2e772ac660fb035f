import { interleave, type Probe, type Run } from './run.js';
import type * as Calls from '../probes/calls.js';
import type { Table } from '../report/table.js';
import { namespaceOf, type SubjectName } from '../subjects/registry.js';
import type { Setup } from '../subjects/subject.js';

export interface Contest {
  subjects: SubjectName[];
  scenarios: Calls.Scenario[];
  setup: Omit<Setup, 'namespace'>;
  /** Tells apart the processes of a suite that holds several contests. */
  variant?: string;
  sampleMs: number;
  rounds: number;
  sample(probe: Probe<typeof Calls>, scenario: string, ms: number): Promise<number>;
}

/** Gives each subject a process, samples them in turn and adds the samples to `table`. */
export async function compare(run: Run, table: Table, contest: Contest): Promise<void> {
  const { sampleMs, rounds, variant = '' } = contest;
  const contenders = [];
  for (const subject of contest.subjects) {
    const wanted = contest.scenarios.filter(({ name }) => run.wants(subject, `${name} ${variant}`.trim()));
    if (wanted.length === 0) continue;
    const label = `${subject} ${variant}`.trim();
    const probe = run.probe<typeof Calls>('calls', label);
    const setup = { ...contest.setup, namespace: namespaceOf(label) };
    const supported = await probe.call('open', subject, setup, wanted, 40);
    for (const scenario of supported) await contest.sample(probe, scenario, sampleMs);
    contenders.push({ subject, probe, supported });
  }
  for (const { name } of contest.scenarios) {
    const able = contenders.filter(({ supported }) => supported.includes(name));
    for (const { subject, probe } of interleave(able, rounds)) {
      table.add(subject, name, await contest.sample(probe, name, sampleMs));
    }
  }
  for (const { probe } of contenders) await probe.stop();
}
