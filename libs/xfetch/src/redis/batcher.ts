/** Several small batches let Redis work on one while this process reads the reply to another. */
const MOST_ITEMS = 40;
const MOST_CHARACTERS = 2 ** 20;

/** Gathers one tick's requests into a few, which are sent without waiting for each other. */
export class Batcher<Item> {
  private items: Item[] = [];
  private characters = 0;

  constructor(
    private readonly send: (items: Item[]) => void,
    /** While a reply is awaited anyway, a batch also waits for the other sockets that are ready. */
    private readonly isBusy: () => boolean,
  ) {}

  add(item: Item, characters: number): void {
    if (this.items.push(item) === 1) {
      if (this.isBusy()) setImmediate(this.flush);
      else process.nextTick(this.flush);
    }
    this.characters += characters;
    if (this.items.length === MOST_ITEMS || this.characters >= MOST_CHARACTERS) this.flush();
  }

  readonly flush = (): void => {
    const { items } = this;
    if (items.length === 0) return;
    this.items = [];
    this.characters = 0;
    this.send(items);
  };
}
