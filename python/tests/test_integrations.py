"""`cluster_anndata` and `communities`."""

from pathlib import Path

import anndata
import igraph
import networkx
import pytest
from helpers import TICKET_CLASSES, TICKET_VECTORS
from sklearn.neighbors import kneighbors_graph
from tightcut import cluster_anndata, communities


@pytest.fixture
def adata() -> anndata.AnnData:
    """Data with a neighbor graph under the key "custom". It omits the last ticket, so class 2 is the smallest."""
    adata = anndata.AnnData(TICKET_VECTORS[:-1])
    neighbor_graph = kneighbors_graph(adata.X, 15)
    adata.obsp["custom_connectivities"] = neighbor_graph + neighbor_graph.T
    adata.uns["custom"] = {"connectivities_key": "custom_connectivities"}
    return adata


def test_cluster_anndata_without_neighbor_graph_raises_value_error() -> None:
    with pytest.raises(ValueError, match="run scanpy"):
        cluster_anndata(anndata.AnnData(TICKET_VECTORS[:-1]))


def test_cluster_anndata_writes_categorical_column_in_place(adata: anndata.AnnData, tmp_path: Path) -> None:
    assert cluster_anndata(adata, neighbors_key="custom") is None
    adata.write_h5ad(tmp_path / "data.h5ad")
    column = anndata.read_h5ad(tmp_path / "data.h5ad").obs["tightcut"]
    assert column.cat.categories.tolist() == ["0", "1", "2"]
    assert column.tolist() == TICKET_CLASSES[:-1].astype(str).tolist()


def test_cluster_anndata_stores_modularity_and_its_bound(adata: anndata.AnnData) -> None:
    cluster_anndata(adata, neighbors_key="custom")
    assert adata.uns["tightcut"]["modularity"] <= adata.uns["tightcut"]["modularity_bound"]


def test_cluster_anndata_with_copy_does_not_modify_input(adata: anndata.AnnData) -> None:
    copy = cluster_anndata(adata, 2, obsp="custom_connectivities", key_added="bisection", copy=True)
    assert copy.obs["bisection"].nunique() == 2
    assert "bisection" not in adata.obs


@pytest.mark.filterwarnings("ignore::tightcut.TightCutWarning")
def test_communities_returns_sets_of_vertex_names() -> None:
    networkx_graph = networkx.relabel_nodes(networkx.ring_of_cliques(4, 5), "v{}".format)
    networkx_graph.add_node("isolated")
    igraph_graph = igraph.Graph()
    igraph_graph.add_vertices(list(networkx_graph))
    igraph_graph.add_edges(networkx_graph.edges)
    expected = [{f"v{vertex}" for vertex in range(start, start + 5)} for start in range(0, 20, 5)] + [{"isolated"}]
    assert communities(networkx_graph) == expected
    assert communities(igraph_graph) == expected
