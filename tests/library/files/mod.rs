//! Reading and writing graphs, labels, NumPy arrays and certificates. The other tests of readers use the helpers here.

mod arrays;
mod certificates;
mod graphs;
mod labels;

use tightcut::Graph;
use tightcut::io::{self, Content, Input, ReadOptions};
use tightcut::points::Points;

/// Parses `bytes` as the contents of `file_name`, with the default options.
pub(crate) fn parse_input(file_name: &str, bytes: impl AsRef<[u8]>) -> tightcut::Result<Input> {
    io::read_bytes(file_name, bytes.as_ref().to_vec(), &ReadOptions::default())
}

#[track_caller]
pub(crate) fn unwrap_graph(input: Input) -> Graph {
    let Content::Graph(graph) = input.content else { panic!("expected a graph in {}", input.name) };
    graph
}

#[track_caller]
pub(crate) fn unwrap_points(input: &Input) -> &Points {
    let Content::Points(points) = &input.content else { panic!("expected points in {}", input.name) };
    points
}

/// Encodes a `.npy` file of version 1.0. `header_entries` is the header dictionary without its braces.
pub(crate) fn encode_npy(header_entries: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{{header_entries}}}\n");
    let header_length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00".as_slice(), &header_length, header.as_bytes(), data].concat()
}

pub(crate) fn collect_ids(input: &Input) -> Vec<String> {
    (0..input.rows()).map(|row| input.ids.text(row)).collect()
}

/// File names and contents that encode one graph in every text format: a path with the edge weights 2 and 0.5, and an
/// isolated vertex. Some samples declare that vertex by a self-loop.
pub(crate) const GRAPH_SAMPLES: [(&str, &str); 20] = [
    ("a.edges", "# made last year\n1 2 2\n2 3 0.5\n4 4 1\n"),
    ("a.mtx", "%%MatrixMarket matrix coordinate real general\n% note\n4 4 4\n1 2 2\n2 1 1\n3 2 .5\n4 4 9\n"),
    ("a.mtx", "%%MatrixMarket matrix array real symmetric\n4 4\n0\n2\n0\n0\n0\n5e-1\n0\n0\n0\n0\n"),
    ("a.graph", "% note\n4 2 001\n2 2\n1 2 3 0.5\n2 0.5\n\n"),
    ("a.metis", "4 2 111 1\n7 1 2 2\n7 1 1 2 3 0.5\n7 1 2 0.5\n7 1\n"),
    ("a.txt", "# Nodes: 4\n10\t20\t2\n20\t30\t0.5\n40\t40\t1\n"),
    ("a.csv", "Weight,Source,Target\n1,\"a, b\",c\n1,\"a, b\",c\n0.5,c,d\n0,e,c  \n"),
    ("a.net", "*Vertices 4\n1 \"a b\" 0.1 0.2\n*Arcs\n1 2 2 c Blue\n*Edges\n2 3 0.5\n"),
    ("a.net", "*vertices 4\n*matrix\n0 2 0 0\n0 0 .5 0\n0 0 0 0\n0 0 0 0\n"),
    (
        "a.gml",
        "Creator \"x [\" graph [ node [ id 1 graphics [ id 9 ] ] node [ id 2 ] edge [ source 1 target 2 value 2 ]\n\
         # note\nnode [ id 3 ] node [ id 4 ] edge [ source 3 target 2 weight 0.5 value 7 ] ]",
    ),
    (
        "a.graphml",
        "<?xml version=\"1.0\"?>\n<graphml><key id=\"d\" for=\"edge\" attr.name=\"weight\"><default>2</default></key><graph>\n\
         <node id=\"a&amp;b\"/><node id=\"b\"/><node id=\"c\"/><node id=\"d\"/><edge source=\"a&amp;b\" target=\"b\"/>\n\
         <edge source=\"b\" target=\"c\"><data key=\"d\"> 0.5 </data></edge></graph></graphml>",
    ),
    (
        "a.graphml",
        "<graphml><key id='d1' for='edge' attr.name='weight'/><key id='d0' for='edge' attr.name='weight'/><graph>\n\
         <node id='a'/><node id='b'/><node id='c'/><node id='d'/><edge source='a' target='b'><data key='d0'>2</data></edge>\n\
         <edge source='b' target='c'><data key='d1'><![CDATA[0x1p-1]]></data></edge></graph></graphml>",
    ),
    (
        "a.gexf",
        "<gexf><graph><attributes class='edge'><attribute id='0' title='Weight'/></attributes>\n\
         <nodes><node id='a'/><node id='b'/><node id='c'/><node id='d'/></nodes><edges><edge source='a' target='b' weight='2'/>\n\
         <edge source='b' target='c'><attvalues><attvalue for='0' value='0.5'/></attvalues></edge></edges></graph></gexf>",
    ),
    (
        "a.gml",
        "Graph [ NODE [ Id 1 ] node [ id 2 ] node [ id 3 ] node [ id 4 ]\n\
         Edge [ Source 1 target 2.0 Weight NP.INT64(2) ] edge [ source 2 target 3 weight NP.FLOAT64(0.5) ] ]",
    ),
    ("a.txt", "a b {'weight': 2, 'via': 'x, {y}'}\nb c {'at': (1, 2), 'weight': np.float64(0.5)}\nd d {}\n"),
    ("a.csv", "1,2,{'weight': 2, 'n': 3}\n2,3,{\"weight\": 0.5}\n4,4,{}\n"),
    ("a.gr", "c note\np sp 4 3\na 1 2 2\na 2 1 2\nc note\na 2 3 0.5\n"),
    ("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n4 4 2\n2.0 1.0 0.2D+01\n3 2 5.0d-1\n"),
    ("a.net", "*Vertices 4\n2 b\n1 a\n*Edges :1 \"r\"\n1 2 2\n2 3 .5\n*Partition p\n*Vertices 4\n1\n1\n2\n2\n"),
    ("a.csv", "source,target,weight,timestamp\n3,2.0,0.5,1200000001\n1,2e+00,2,1200000002\n4,4,1,1200000003\n"),
];
