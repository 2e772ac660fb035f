import { Injectable } from '@nestjs/common';
import { XFetchCached, XFetchEvict } from 'nestjs-xfetch';

export class Price {
  constructor(
    readonly id: number,
    readonly loadedAt: Date,
    readonly loadedBy: number,
  ) {}
}

@Injectable()
export class Prices {
  loads = 0;

  @XFetchCached({ ttl: '3s', tags: (price: Price) => [`price:${price.id}`] })
  async find(id: number): Promise<Price> {
    this.loads++;
    return new Price(id, new Date(), process.pid);
  }

  @XFetchEvict({ tags: (_: void, id: number) => [`price:${id}`] })
  async change(_id: number): Promise<void> {}
}
