import { runInNewContext } from 'node:vm';
import { TypeRegistry } from './type-registry.js';

class Money {}
class Secret {
  #value = 1;
  reveal() {
    return this.#value;
  }
}
const money = { type: Money, encode: String, decode: () => new Money() };

describe('the types option', () => {
  it.each<[any, string]>([
    [Money, 'types must be an array'],
    [[Money, undefined], 'types[1] must be a class. It is undefined, which a circular import can cause'],
    [['Money'], 'types[0] must be a class'],
    [[() => 1], 'types[0] must be a class'],
    [[Secret], 'types[0] (Secret) cannot be rebuilt'],
    [[Date], 'types[0] (Date) cannot be rebuilt'],
    [[{ ...money, type: undefined }], 'types[0].type must be a class'],
    [[{ ...money, type: Object }], 'types[0].type cannot be Object or Array'],
    [[{ ...money, encode: 1 }], 'types[0].encode must be a function'],
    [[{ ...money, decode: undefined }], 'types[0].decode must be a function'],
    [[{ ...money, name: '' }], 'types[0].name must be a non-empty string'],
    [[{ ...money, serialise: String }], 'types[0].serialise is unknown'],
    [[Money, money], 'types[1] lists the class of types[0] again'],
    [[Money, runInNewContext('(class Money {})')], 'types[1] and types[0] are different classes, both named Money'],
  ])('names the entry at fault (%#)', (types, message) => {
    expect(() => new TypeRegistry(types)).toThrow(message);
  });

  it('accepts the very same entry twice', () => {
    expect(new TypeRegistry([Money, Money]).named('Money')).toMatchObject({ prototype: Money.prototype });
  });
});
