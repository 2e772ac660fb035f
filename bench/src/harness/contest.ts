import type * as Calls from '../probes/calls.js';
import type { Table } from '../report/table.js';
import { namespaceOf, type SubjectName } from '../subjects/registry.js';
import type { Setup } from '../subjects/subject.js';
import type { Probe } from './probe.js';
import { interleave, type Run } from './run.js';

const PROFILE_MS = 2000;

export interface Contest {
  subjects: SubjectName[];
  scenarios: Calls.Scenario[];
  setup: Omit<Setup, 'namespace'>;
  /** For each method of a process, those that only add shapes included. */
  warmUpMs: number;
  sampleMs: number;
  rounds: number;
  sample(probe: Probe<typeof Calls>, scenario: string, ms: number): Promise<number>;
}

/** Gives each subject a process, samples them in turn and adds the samples to `table`. */
export async function compare(run: Run, table: Table, contest: Contest): Promise<void> {
  const { sampleMs, rounds, scenarios } = contest;
  const contenders = [];
  for (const subject of contest.subjects) {
    if (!scenarios.some(({ name }) => run.wants(subject, name))) continue;
    const probe = run.probe<typeof Calls>('calls', subject);
    const setup = { ...contest.setup, namespace: namespaceOf(`${subject} ${scenarios[0].name}`) };
    // Every scenario is warmed up, so that a cell run alone meets the same optimised code as in a full run.
    const supported = await probe.call('open', subject, setup, scenarios, contest.warmUpMs);
    const wanted = supported.filter((name) => run.wants(subject, name));
    for (const name of wanted) await contest.sample(probe, name, sampleMs);
    contenders.push({ subject, probe, wanted });
  }
  for (const { name } of scenarios) {
    const able = contenders.filter(({ wanted }) => wanted.includes(name));
    for (const { subject, probe } of interleave(able, rounds)) {
      table.add(subject, name, await contest.sample(probe, name, sampleMs));
    }
    for (const { probe } of run.options.profile ? able : []) {
      await run.profiled(probe, name, async () => {
        for (let ms = 0; ms < PROFILE_MS; ms += sampleMs) await contest.sample(probe, name, sampleMs);
      });
    }
  }
  for (const { probe } of contenders) await probe.stop();
}
