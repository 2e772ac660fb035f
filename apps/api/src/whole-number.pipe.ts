import { type ArgumentMetadata, BadRequestException, Injectable, type PipeTransform } from '@nestjs/common';

const MAX = 2 ** 31 - 1;

/** Accepts a number, or its digits, from 0 to the most that a Postgres `int` holds. */
@Injectable()
export class WholeNumberPipe implements PipeTransform<unknown, number> {
  transform(value: unknown, { data: name }: ArgumentMetadata): number {
    const text = typeof value === 'string' || typeof value === 'number' ? String(value) : '';
    if (/^\d+$/.test(text) && Number(text) <= MAX) return Number(text);
    throw new BadRequestException(`${name} must be a whole number from 0 to ${MAX}.`);
  }
}
