import type { ClassInfo } from './class-info.js';
import type { TypeRegistry } from './type-registry.js';

/** The classes that one codec can rebuild: those listed in `types`, and those it has met. */
export class KnownClasses {
  private readonly byName = new Map<string, ClassInfo>();
  /** Null marks an id that two classes share: another pod may have stored either under it. */
  private readonly byId = new Map<string, ClassInfo | null>();

  constructor(readonly registry: TypeRegistry) {}

  /** False if the name is in dispute, so that an instance could come back as another class. */
  learn(info: ClassInfo): boolean {
    const listed = this.registry.named(info.name);
    if (listed) return listed === info;
    const known = this.byName.get(info.name);
    if (known === info) return this.byId.get(info.id) === info;
    if (known) {
      if (known.id === info.id) this.byId.set(info.id, null);
      return false;
    }
    this.byName.set(info.name, info);
    this.byId.set(info.id, info);
    return true;
  }

  /** A listed class owns its name on every pod, so its members may change between deploys. */
  find(id: string): ClassInfo | undefined {
    const known = this.byId.get(id);
    if (known) return known;
    const listed = this.registry.named(id.slice(0, id.lastIndexOf('~')));
    return listed?.kind === 'instance' ? listed : undefined;
  }
}
