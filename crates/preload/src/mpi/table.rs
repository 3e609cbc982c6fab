//! Every MPI function that communicates or waits. This one table generates the wrappers.

#![allow(non_camel_case_types)]

use super::polls::polling_entry_point;
use super::{life_cycle_call, timed_call};
use crate::linking::entry_point;

macro_rules! both_names {
    ($name:expr, $number:expr, $dispatcher:ident) => {
        entry_point!(concat!("MPI_", $name), 2 * ($number), $dispatcher);
        entry_point!(concat!("PMPI_", $name), 2 * ($number) + 1, $dispatcher);
    };
}

macro_rules! functions {
    (
        life_cycle: $($special:ident)*;
        polling: $($poll:ident($answer:literal))*;
        plain: $($plain:ident)*;
        with_large_count: $($counted:ident)*;
    ) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum LifeCycle { $($special),* }

        impl LifeCycle {
            pub const ALL: &[Self] = &[$(Self::$special),*];
        }

        /// Numbers them in the order of `NAMES`.
        enum Number { $($special,)* $($poll,)* $($plain,)* $($counted,)* End }
        enum LargeCount { $($counted),* }

        pub const NAMES: &[&str] = &[
            $(concat!("MPI_", stringify!($special)),)*
            $(concat!("MPI_", stringify!($poll)),)*
            $(concat!("MPI_", stringify!($plain)),)*
            $(concat!("MPI_", stringify!($counted)),)*
            $(concat!("MPI_", stringify!($counted), "_c"),)*
        ];

        $(both_names!(stringify!($special), Number::$special as usize, life_cycle_call);)*
        $(polling_entry_point!(concat!("MPI_", stringify!($poll)), 2 * Number::$poll as usize, $answer);)*
        $(polling_entry_point!(concat!("PMPI_", stringify!($poll)), 2 * Number::$poll as usize + 1, $answer);)*
        $(both_names!(stringify!($plain), Number::$plain as usize, timed_call);)*
        $(both_names!(stringify!($counted), Number::$counted as usize, timed_call);)*
        $(both_names!(
            concat!(stringify!($counted), "_c"),
            Number::End as usize + LargeCount::$counted as usize,
            timed_call
        );)*
    };
}

functions! {
    life_cycle:
    Init Init_thread Finalize Abort Pcontrol Session_init;

    // With the index of the argument that tells whether it found anything.
    polling:
    Test(1) Testany(3) Testall(2) Testsome(2) Iprobe(3) Improbe(3) Win_test(1) Parrived(2)
    Request_get_status(1) Request_get_status_any(3) Request_get_status_all(2)
    Request_get_status_some(2);

    plain:
    Session_finalize
    // Probing and completion
    Probe Mprobe Start Startall Cancel Wait Waitall Waitany Waitsome
    Buffer_flush Buffer_iflush Comm_flush_buffer Comm_iflush_buffer
    Session_flush_buffer Session_iflush_buffer
    // Partitioned communication
    Pready Pready_range Pready_list
    // Collectives
    Barrier Ibarrier Barrier_init
    // Communicators and processes
    Comm_create Comm_create_group Comm_create_from_group Comm_dup Comm_dup_with_info
    Comm_idup Comm_idup_with_info Comm_split Comm_split_type Comm_free Comm_set_info
    Intercomm_create Intercomm_create_from_groups Intercomm_merge
    Cart_create Cart_sub Graph_create Dist_graph_create Dist_graph_create_adjacent
    Comm_spawn Comm_spawn_multiple Comm_accept Comm_connect Comm_disconnect Comm_join
    Open_port Close_port Publish_name Unpublish_name Lookup_name
    // One-sided
    Win_create_dynamic Win_free Win_set_info Win_fence Win_start Win_complete Win_post Win_wait
    Win_lock Win_lock_all Win_unlock Win_unlock_all Win_flush Win_flush_all
    Win_flush_local Win_flush_local_all Win_sync Fetch_and_op Compare_and_swap
    // MPI-IO
    File_open File_close File_delete File_set_size File_preallocate File_get_size File_set_info
    File_set_view File_set_atomicity File_sync File_seek File_seek_shared File_get_position_shared
    File_read_all_end File_read_at_all_end File_read_ordered_end
    File_write_all_end File_write_at_all_end File_write_ordered_end;

    with_large_count:
    // Point to point
    Send Bsend Ssend Rsend Recv Mrecv Sendrecv Sendrecv_replace
    Isend Ibsend Issend Irsend Irecv Imrecv Isendrecv Isendrecv_replace
    Buffer_detach Comm_detach_buffer Session_detach_buffer
    // Collectives
    Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv Alltoallw
    Reduce Allreduce Reduce_scatter Reduce_scatter_block Scan Exscan
    Ibcast Igather Igatherv Iscatter Iscatterv Iallgather Iallgatherv Ialltoall Ialltoallv
    Ialltoallw Ireduce Iallreduce Ireduce_scatter Ireduce_scatter_block Iscan Iexscan
    Bcast_init Gather_init Gatherv_init Scatter_init Scatterv_init Allgather_init Allgatherv_init
    Alltoall_init Alltoallv_init Alltoallw_init Reduce_init Allreduce_init Reduce_scatter_init
    Reduce_scatter_block_init Scan_init Exscan_init
    Neighbor_allgather Neighbor_allgatherv Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw
    Ineighbor_allgather Ineighbor_allgatherv Ineighbor_alltoall Ineighbor_alltoallv
    Ineighbor_alltoallw Neighbor_allgather_init Neighbor_allgatherv_init Neighbor_alltoall_init
    Neighbor_alltoallv_init Neighbor_alltoallw_init
    // One-sided
    Win_create Win_allocate Win_allocate_shared
    Put Get Accumulate Get_accumulate Rput Rget Raccumulate Rget_accumulate
    // MPI-IO
    File_read File_read_all File_read_at File_read_at_all File_read_shared File_read_ordered
    File_write File_write_all File_write_at File_write_at_all File_write_shared File_write_ordered
    File_iread File_iread_all File_iread_at File_iread_at_all File_iread_shared
    File_iwrite File_iwrite_all File_iwrite_at File_iwrite_at_all File_iwrite_shared
    File_read_all_begin File_read_at_all_begin File_read_ordered_begin
    File_write_all_begin File_write_at_all_begin File_write_ordered_begin;
}
