import type { Attempt, Call } from './call.js';
import type { Scope, Scopes } from './scope.js';

export type BatchLoader = (keys: string[], signal: AbortSignal) => Promise<ReadonlyMap<string, unknown>>;

interface Member {
  readonly call: Call;
  readonly attempt: Attempt;
  readonly scope: Scope | undefined;
}

interface Round {
  readonly members: Map<string, Member>;
  readonly values: Promise<ReadonlyMap<string, unknown>>;
  readonly start: () => void;
}

/**
 * Gathers the loads of many keys into one call of their loader. Each key keeps its own flight and lease. The loader
 * runs once every key is either loading or parked, that is, found or waiting for somebody else's load.
 */
export class Batch {
  private readonly undecided: Set<string>;
  private round: Round | undefined;

  constructor(
    private readonly scopes: Scopes,
    keys: Iterable<string>,
    private readonly loader: BatchLoader,
  ) {
    this.undecided = new Set(keys);
  }

  parked(key: string): void {
    if (this.undecided.delete(key) && this.undecided.size === 0) this.round?.start();
  }

  async load(key: string, call: Call, attempt: Attempt): Promise<unknown> {
    const round = (this.round ??= this.newRound());
    round.members.set(key, { call, attempt, scope: this.scopes.current() });
    this.undecided.delete(key);
    // Loads that come later (refreshes, takeovers) are gathered as far as they come together.
    if (this.undecided.size === 0) round.start();
    return (await round.values).get(key);
  }

  private newRound(): Round {
    const members = new Map<string, Member>();
    let start!: () => void;
    const values = new Promise<void>((resolve) => (start = resolve)).then(() => {
      this.round = undefined;
      return this.run(members);
    });
    return { members, values, start };
  }

  private async run(byKey: Map<string, Member>): Promise<ReadonlyMap<string, unknown>> {
    const members = [...byKey.values()];
    const scope = this.scopes.open(members[0].scope, new Set(members.map(({ call }) => call.key)));
    try {
      return await this.scopes.run(scope, () => this.loader([...byKey.keys()], whenAllAbort(members)));
    } finally {
      this.scopes.close(scope);
      // There is no telling which key needed which read, so each depends on them all.
      for (const member of members)
        if (scope.reads) member.scope?.inherit(member.call.identity, scope.reads, scope.confirmedAt);
    }
  }
}

function whenAllAbort(members: readonly Member[]): AbortSignal {
  const controller = new AbortController();
  if (!members.every(({ attempt }) => attempt.canAbort)) return controller.signal;
  let wanted = members.length;
  for (const { attempt } of members) {
    const signal = attempt.signalFor(true);
    const leave = (): void => {
      if (--wanted === 0) controller.abort(signal.reason);
    };
    if (signal.aborted) leave();
    else signal.addEventListener('abort', leave);
  }
  return controller.signal;
}
