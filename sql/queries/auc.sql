-- The area under the ROC curve: the chance that a true change has a smaller p-value than a true null, a tie counting
-- half. The two lists run in step. A NULL truth is left out, and a NULL or NaN p-value ranks last.
-- NULL without both kinds. It is Mann and Whitney's rank sum, averaged over the two ways to break all ties.
CREATE OR REPLACE MACRO auc(pvalues, truth) AS
list_transform(
    [list_filter(list_zip(pvalues::DOUBLE[], truth::BOOLEAN[]), lambda gene: gene[2] IS NOT NULL)],
    lambda genes: list_transform(
        [{
            'changed': len(list_filter(genes, lambda gene: gene[2])),
            'ranks': list_sum(list_transform([TRUE, FALSE], lambda changed_last: list_sum(list_transform(  -- noqa: LT01
                list_sort(list_transform(
                    genes, lambda gene: (nullif(gene[1], 'NaN'), gene[2] = changed_last)
                )),  -- noqa: PRS
                lambda gene, rank: if(gene[2] = changed_last, rank, 0)
            )))) / 2
        }],
        lambda sums: if(
            len(pvalues) != len(truth),
            error('The two lists of auc() must have one length: a p-value and a truth for each gene.'),
            1 - (sums['ranks'] - sums['changed'] * (sums['changed'] + 1) / 2)
            / nullif(sums['changed'] * (len(genes) - sums['changed']), 0)
        )
    )[1]
)[1];

COMMENT ON MACRO auc IS -- noqa: PRS
'The area under the ROC curve, from a list of p-values and a list that says which genes truly change.';
