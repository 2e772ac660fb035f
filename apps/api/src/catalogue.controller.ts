import { Body, Controller, Get, NotFoundException, Param, ParseEnumPipe, Put } from '@nestjs/common';
import { type Bestseller, CatalogueService, Category, type Product } from '../../../libs/catalogue/src/index.js';
import { WholeNumberPipe } from './whole-number.pipe.js';

export const categoryPipe = new ParseEnumPipe(Category, {
  exceptionFactory: () => new NotFoundException(`The categories are ${Object.values(Category).join(', ')}.`),
});

@Controller()
export class CatalogueController {
  constructor(private readonly catalogue: CatalogueService) {}

  @Get('products/:id')
  async find(@Param('id', WholeNumberPipe) id: number): Promise<Product> {
    return (await this.catalogue.find(id)) ?? noSuchProduct(id);
  }

  @Put('products/:id/price')
  async setPrice(
    @Param('id', WholeNumberPipe) id: number,
    @Body('priceCents', WholeNumberPipe) priceCents: number,
  ): Promise<Product> {
    return (await this.catalogue.setPrice(id, priceCents)) ?? noSuchProduct(id);
  }

  @Get('bestsellers/:category')
  bestsellers(@Param('category', categoryPipe) category: Category): Promise<Bestseller[]> {
    return this.catalogue.bestsellers(category);
  }
}

function noSuchProduct(id: number): never {
  throw new NotFoundException(`There is no product ${id}.`);
}
