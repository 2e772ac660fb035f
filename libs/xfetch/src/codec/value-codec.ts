import { lineageOf } from './class-info.js';
import { CodecError, malformed } from './codec-error.js';
import { Decoder } from './decoder.js';
import { Encoder } from './encoder.js';
import { HeldBuilder } from './held-builder.js';
import { CustomTemplate, type Held } from './held.js';
import { KnownClasses } from './known-classes.js';
import { Refusal } from './refusal.js';
import { type Custom, decodeCustom, type TypeRegistry } from './type-registry.js';

export type { Held };

/** Turns values into text and back, faithfully or not at all. Every method throws CodecError and nothing else. */
export class ValueCodec {
  private readonly classes: KnownClasses;

  constructor(registry: TypeRegistry) {
    this.classes = new KnownClasses(registry);
  }

  /** Makes a class known before any instance is encoded. Whatever is not a class that can be rebuilt is ignored. */
  learn(type: unknown): void {
    const prototype: unknown = typeof type === 'function' ? type.prototype : undefined;
    if (typeof prototype !== 'object') return;
    try {
      const lineage = lineageOf(prototype);
      if (lineage.kind === 'instance') this.classes.learn(lineage);
    } catch {
      // A class that cannot even be inspected is reported when an instance is encoded.
    }
  }

  /** The text is well formed, so it survives UTF-8. The classes in the value become known. */
  encode(value: unknown): string {
    try {
      return JSON.stringify(new Encoder(this.classes).document(value));
    } catch (error) {
      throw Refusal.from(error).toError('value');
    }
  }

  decode(text: string): unknown {
    try {
      return this.decodeDocument(JSON.parse(text), 0);
    } catch (error) {
      throw error instanceof CodecError ? error : malformed();
    }
  }

  /** Decodes once for many callers. The result does not retain `text`. */
  hold(text: string, readonly: boolean): Held {
    try {
      return this.holdDocument(JSON.parse(text), readonly, 0);
    } catch (error) {
      throw error instanceof CodecError ? error : malformed();
    }
  }

  private decodeDocument(document: unknown, depth: number): unknown {
    return new Decoder(this.classes, this.reviveCustom, depth, false).read(document);
  }

  private holdDocument(document: unknown, readonly: boolean, depth: number): Held {
    const decoder = new Decoder(this.classes, this.holdCustom, depth, readonly);
    const value = decoder.read(document);
    return new HeldBuilder(readonly, decoder).build(value, depth);
  }

  private readonly reviveCustom = (custom: Custom, document: unknown, depth: number): unknown =>
    decodeCustom(custom, this.decodeDocument(document, depth));

  private readonly holdCustom = (custom: Custom, document: unknown, depth: number): CustomTemplate => {
    const template = new CustomTemplate(custom, this.holdDocument(document, false, depth));
    // Data that `decode` rejects has to fail here, as a miss, and not later in a caller's hit.
    template.copy();
    return template;
  };
}
