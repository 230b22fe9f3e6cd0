-- NMF over-approximation (Xiong et al. 2019) of one gene. `depths` has a list for each sample, with a depth for each
-- position. A struct of lists: abundance times envelope is the closest curve of one shape that lies above each
-- sample's, and di is the share of its area that was not observed. The envelope's highest point is 1.
-- Reads: _rna_call
CREATE OR REPLACE TEMP MACRO nmf_oa(depths) AS
list_transform(
    [{ 'numbers': _rna_call('nmf_oa', depths, NULL), 'samples': len(depths) }],
    lambda fit: if(fit['numbers'] IS NULL, NULL, {
        'abundance': list_slice(fit['numbers'], 1, fit['samples']),
        'envelope': list_slice(fit['numbers'], 2 * fit['samples'] + 1, len(fit['numbers'])),
        'di': list_slice(fit['numbers'], fit['samples'] + 1, 2 * fit['samples'])
    })
)[1];

COMMENT ON MACRO nmf_oa IS  -- noqa: PRS
'The rank-one fit from above to a list of coverage curves: a struct of the lists abundance, envelope and di.';
