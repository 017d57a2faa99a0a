// Package page serves the live page: static files, and the JSON that they draw.
//
// The script in web/ asks for view.json every second. Searching, sorting and paging
// happen here, so that an answer stays small however many tables the job has.
package page
