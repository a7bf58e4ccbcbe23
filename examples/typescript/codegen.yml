schema: ../../schema.graphql
documents: src/*.ts
emitLegacyCommonJSImports: false
generates:
  src/generated/:
    preset: client
    presetConfig:
      fragmentMasking: false
    config:
      documentMode: string
      enumsAsTypes: true
      useTypeImports: true
      strictScalars: true
      scalars:
        Base64: string
        BigInt: number
        Date: string
        DateTime: string
        Decimal: string
        JSON: unknown
